"""A world as a document, and as geometry."""
