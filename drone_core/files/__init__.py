"""Reading the user's documents, and writing files whole and never over theirs."""
