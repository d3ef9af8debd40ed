"""A vision-language model as a judgment source, behind any OpenAI-compatible server."""
