// seekmend for DeepSeek Harness. Every rule is in Python; this only carries chunks there and back.
// It imports nothing but node: modules, since a linked plugin cannot see DSH's packages.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { Child } from './child.js'

export const name = 'seekmend'
export const inject = ['tools', 'llm']

const TOOL_TIMEOUT_MS = 30_000
const CHUNK_TIMEOUT_MS = 5_000

const TOOLS = [
  {
    name: 'deepseek_protocol_check',
    description:
      'Check a saved DeepSeek request (Chat Completions, Messages or Responses) or a messages ' +
      'array for what the API refuses. Offline and read-only. Returns a JSON report.',
    parameters: {
      type: 'object',
      properties: {
        payload: { description: 'The request object or messages array, or its JSON text.' },
        thinking: {
          type: 'string',
          enum: ['auto', 'enabled', 'disabled'],
          description: 'Overrides the thinking mode of the request. Default: auto.',
        },
      },
      required: ['payload'],
    },
  },
  {
    name: 'deepseek_stream_check',
    description:
      'Check a saved DeepSeek response stream for cut, broken or leaked tool calls. ' +
      'Offline and read-only. Returns a JSON report.',
    parameters: {
      type: 'object',
      properties: { stream: { type: 'string', description: 'SSE text, or one JSON chunk a line.' } },
      required: ['stream'],
    },
  },
]

const note = (text) => process.stderr.write(`seekmend: ${text}\n`)

export function apply(ctx, given) {
  const config = given ?? {}
  let told = false
  const tellOnce = (text) => {
    if (!told) note(text)
    told = true
  }
  const child = new Child(config, tellOnce)
  ctx.effect(() => () => child.close())

  for (const tool of TOOLS) {
    ctx.tools.register({
      ...tool,
      output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
      isConcurrencySafe: () => true,
      execute: (args, exec) =>
        cancellable(child.ask({ op: 'tool', name: tool.name, args }, TOOL_TIMEOUT_MS), exec.signal),
    })
  }
  // Not in `inject`: some profiles have no skills, and the whole plugin would wait for them.
  ctx.inject(['skills'], ({ skills }) => {
    skills.register(readSkill())
  })

  if (config.dsmlCompatibility === false) return
  let streams = 0
  ctx.on('llm/stream', (options, next) => {
    if (options.purpose || !options.tools?.length || !child.available) return next()
    const { provider, model, tools, messages } = options
    const request = { provider, model, tools, messages, config }
    const stream = streams++
    const ask = async (question) => {
      try {
        return await child.ask({ stream, ...question }, config.timeoutMs ?? CHUNK_TIMEOUT_MS)
      } catch (error) {
        if (child.available) tellOnce(`a reply was passed on unchecked: ${error.message}`)
        return null
      }
    }
    return relay(request, next(), ask, () => child.send({ op: 'forget', stream }))
  })
}

/** Keeps what the child holds back, so that if it fails the stream can go on unchanged. */
async function* relay(request, chunks, ask, forget) {
  let held = []
  let failed = false
  // Not awaited: Python starts and reads the history while the model is still silent.
  ask({ op: 'open', request })
  try {
    for await (const chunk of chunks) {
      const answer = failed ? null : await ask({ op: 'chunk', chunk })
      failed = !answer
      held.push(chunk)
      if (failed) {
        yield* held.splice(0)
      } else if (answer.out.length) {
        held = answer.held
        answer.notes.forEach(note)
        yield* answer.out
      }
    }
    yield* held
  } finally {
    forget()
  }
}

function cancellable(work, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}

function readSkill() {
  const folder = new URL('./skills/seekmend/', import.meta.url)
  const text = readFileSync(new URL('SKILL.md', folder), 'utf8')
  const [, description, content] = text.match(/^description: (.*?)$.*?^---$(.*)/ms)
  const resourceBase = { kind: 'directory', path: fileURLToPath(folder) }
  return { name, description, source: 'runtime', content: content.trim(), resourceBase }
}
