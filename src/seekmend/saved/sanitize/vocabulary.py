"""The known list: the only keys and words of a file that survive sanitizing."""

from seekmend.core.schema.walk import HOLDS_LIST, HOLDS_NAMED, HOLDS_ONE


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Keys whose numbers are settings, counts or positions.
NUMBER_KEYS = _words(
    """
    max_tokens max_completion_tokens max_output_tokens budget_tokens n temperature top_p top_k
    top_logprobs frequency_penalty presence_penalty index output_index content_index summary_index
    sequence_number prompt_tokens completion_tokens total_tokens input_tokens output_tokens
    cached_tokens reasoning_tokens prompt_cache_hit_tokens prompt_cache_miss_tokens
    cache_read_input_tokens cache_creation_input_tokens status
    tools_count reasoning_restored cache_entries ttl_ms
    version seq startSeq endSeq
    """
)
#: Keys whose strings are kept if they are among `WORDS`.
WORD_KEYS = _words(
    """
    role type object finish_reason stop_reason status effort reasoning_effort tool_choice thinking
    summary generate_summary media_type detail reason code mode verbosity truncation include
    stream strict prefix logprobs parallel_tool_calls store is_error disable_parallel_tool_use
    source level parse_status content_type
    kind op surfaceOp provider reasoningEffort
    """
)
ID_KEYS = _words(
    "id tool_call_id tool_use_id call_id item_id previous_response_id file_id toolCallId"
)
NAME_KEYS = _words("name namespace tool_name")
URL_KEYS = _words("url image_url file_data base_url endpoint")
SCHEMA_KEYS = _words("parameters input_schema inputSchema schema")
ARGUMENT_KEYS = _words("arguments args partial_json")
#: Keys of which a rule asks only whether they are set.
OPAQUE_KEYS = _words(
    """
    client_metadata context_management chat_template_kwargs logit_bias annotations
    dsh_plugin_packages dsh_session_log server_tool_calls server_tool_event
    """
)

KEYS = _words(
    """
    model messages input instructions system tools functions function function_call custom
    tool_calls content text description stream_options include_usage stop stop_sequences
    stop_sequence response_format json_schema format output_config output_format extra_body
    enable_thinking allowed_tools cache_control seed user user_id
    background conversation service_tier prompt_cache_key safety_identifier anthropic_version
    metadata defer_loading enabled reasoning reasoning_content reasoning_details signature
    encrypted_content data file filename input_audio video_url output audio images
    choices message delta refusal usage created error param prompt_tokens_details
    completion_tokens_details input_tokens_details output_tokens_details content_block response item
    part incomplete_details
    timestamp path repair findings schema_findings reasoning_state header config
    """
).union(
    NUMBER_KEYS, WORD_KEYS, ID_KEYS, NAME_KEYS, URL_KEYS, SCHEMA_KEYS, ARGUMENT_KEYS, OPAQUE_KEYS
)

WORDS = _words(
    """
    system developer user assistant tool function latest_reminder human ai model
    text image image_url file document input_audio video_url input_text input_image input_file
    output_text refusal summary_text reasoning_text reasoning reasoning.text reasoning.summary
    reasoning.encrypted reasoning.encrypted_content thinking redacted_thinking base64 url ephemeral
    tool_use tool_result server_tool_use web_search_tool_result tool_addition tool_removal
    message function_call function_call_output custom custom_tool_call custom_tool_call_output
    item_reference namespace allowed_tools web_search web_search_preview web_search_call
    web_search_20250305 deepseek_web_search deepseek_read_url json_object json_schema grammar
    enabled disabled adaptive none auto any required off minimal low medium high xhigh max ultra
    stop length tool_calls content_filter insufficient_system_resource end_turn max_tokens
    stop_sequence pause_turn max_output_tokens completed incomplete failed in_progress
    chat.completion chat.completion.chunk response error ping invalid_request_error api_error
    authentication_error rate_limit_error overloaded_error server_error
    message_start message_delta message_stop content_block_start content_block_delta
    content_block_stop text_delta thinking_delta signature_delta input_json_delta citations_delta
    response.created response.queued response.in_progress response.completed response.incomplete
    response.failed
    request proxy ERROR WARN INFO non_json no_message application/json text/event-stream
    session request/header system/message developer/message user/message assistant/message
    tool/result turn/start turn/end tool-call append replace aborted blocked max-tokens interrupted
    deepseek-official
    tool_call tool_reference tool_search_call tool_search_output web_search_2025_08_26
    tool_search original concise detailed abort cancelled queued timeout network_error model_length
    model_context_window_exceeded heartbeat keep-alive keepalive
    true false on enable disable default image/png image/jpeg image/jpg image/gif image/webp
    """
) | {
    f"response.{subject}.{step}"
    for subject in _words(
        """
        output_item content_part output_text refusal reasoning_text reasoning_summary_text
        reasoning_summary_part function_call_arguments custom_tool_call_input web_search_call
        """
    )
    for step in _words("added delta done in_progress searching completed")
}

#: Keys that hold a system prompt.
SYSTEM_KEYS = _words("system instructions")
#: Keys that hold a message's parts, or what a tool returned.
CONTENT_KEYS = _words("content output system")
#: Words in an unknown type or address by which the rules tell media from a tool's own data.
MEDIA_WORDS = ("image", "audio", "video", "file", "document")
#: Tool names that the host itself knows.
TOOL_NAMES = _words("apply_patch web_search deepseek_web_search deepseek_read_url")
ROUTE_WORDS = _words("v1 beta anthropic chat completions messages responses models")

#: Keywords that hold an object of schemas under names that the user chose.
SCHEMA_MAPS = HOLDS_NAMED | {"dependentRequired"}
#: Keywords that hold the user's own values.
SCHEMA_VALUES = _words("enum const default examples example")
SCHEMA_KEYWORDS = (SCHEMA_MAPS | SCHEMA_VALUES | HOLDS_LIST | HOLDS_ONE) | _words(
    """
    $schema $id $ref $anchor $dynamicRef $dynamicAnchor $recursiveRef $recursiveAnchor $comment id
    type title description format pattern required nullable deprecated readOnly writeOnly
    minProperties maxProperties minContains maxContains minItems maxItems uniqueItems minLength
    maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf discriminator
    contentEncoding contentMediaType
    """
)
#: Types (in any case, and as other languages spell them) and formats.
SCHEMA_WORDS = _words(
    """
    object array string number integer boolean null any none str int float double bool dict list
    email hostname ipv4 ipv6 uuid date-time date time duration uri uri-reference regex binary
    """
)
#: The names under which models wrap a call's arguments.
WRAPPER_KEYS = _words("arguments input")
#: The bare words that survive in a call's arguments, whole or broken.
JSON_WORDS = _words("true false null NaN Infinity True False None json function")
#: The words that survive in a tag of leaked markup, also where the tag is cut inside one.
TAG_WORDS = _words(
    """
    DSML calls tool_calls function_calls invoke parameter name string think begin sep end of
    sentence
    """
)
