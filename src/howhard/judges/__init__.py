"""The one seam to every model: a chat request goes in, a stored OpenAI-shaped reply comes out."""
