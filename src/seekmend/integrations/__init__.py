"""The DeepSeek Harness (DSH) plugin and the Agent Skill. They hold no rule of their own.

`dsh_plugin/` is the JavaScript package, with the skill inside it; `dsh/` is the Python child that
it talks to; `install` puts either where it is found; `replay` is `seekmend dsml`.
"""
