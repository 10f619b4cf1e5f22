"""Points the agent to the skill that a prompt calls for."""
