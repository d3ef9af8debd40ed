"""The neural networks behind the sources: our compact one, and those from a model hub."""
