"""The tree debugger, two searches side by side, and bandits."""
