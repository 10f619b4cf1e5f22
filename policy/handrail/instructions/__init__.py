"""What each host loads as instructions, and what is wrong with it."""
