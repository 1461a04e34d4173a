"""A fake DeepSeek on loopback."""
