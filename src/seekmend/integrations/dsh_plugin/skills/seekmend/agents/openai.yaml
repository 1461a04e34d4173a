interface:
  display_name: "seekmend"
  short_description: "Find and fix why an agent fails on DeepSeek"
