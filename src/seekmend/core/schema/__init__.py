"""Tool schemas: what DeepSeek refuses or changes in them, and a compiler for strict mode."""
