"""A pytest fixture for the fake DeepSeek."""
