"""What the breakers, the checks, the scan at Stop and the compaction notes share."""
