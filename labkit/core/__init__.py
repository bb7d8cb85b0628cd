"""What every algorithm shares: runs, settings, saved files and errors."""
