"""AlphaZero's dashboard, and one position through its iterations."""
