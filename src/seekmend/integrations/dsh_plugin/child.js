// The one Python child: a JSON line out for each question, and a line back with the same id.
import { spawn } from 'node:child_process'
import { basename, dirname, resolve as absolute } from 'node:path'
import { createInterface } from 'node:readline'

const BRIDGE = ['dsml', '--dsh-bridge']
const REST_AFTER_FAILURE_MS = 60_000
const REMEDY =
  'Install the Python package seekmend (Python 3.11 or later) so that `seekmend` is on PATH, ' +
  'or set SEEKMEND_PYTHON to a Python that has it.'

function commandLine(config) {
  const python = config.python || process.env.SEEKMEND_PYTHON || process.env.DSV4_DOCTOR_PYTHON
  if (!python) return ['seekmend', ...BRIDGE]
  const program = python === basename(python) ? python : absolute(python)
  // -P: a folder named seekmend in the working directory must not be imported.
  return [program, '-P', '-m', 'seekmend', ...BRIDGE]
}

export class Child {
  #config
  #tell
  #process = null
  #waiting = new Map()
  #nextId = 0
  #failedAt = -Infinity
  #closed = false

  constructor(config, tell) {
    this.#config = config
    this.#tell = tell
  }

  /** False for a while after a failure, so that a hung child does not delay every reply. */
  get available() {
    return !this.#closed && Date.now() - this.#failedAt > REST_AFTER_FAILURE_MS
  }

  /** The child's result. Rejects with its error, or if it is missing, dead or too slow. */
  ask(question, timeoutMs) {
    if (this.#closed) return Promise.reject(new Error('the plugin has stopped'))
    return new Promise((resolve, reject) => {
      const id = this.#nextId++
      const line = JSON.stringify({ id, ...question })
      this.#process ??= this.#start()
      const timer = setTimeout(() => this.#fail(`gave no answer in ${timeoutMs} ms`), timeoutMs)
      this.#waiting.set(id, { resolve, reject, timer })
      this.#process.stdin.write(`${line}\n`)
    })
  }

  /** Send a message that has no answer. */
  send(message) {
    this.#process?.stdin.write(`${JSON.stringify(message)}\n`)
  }

  close() {
    this.#closed = true
    this.#stop(new Error('the plugin has stopped'))
  }

  #start() {
    const [program, ...words] = commandLine(this.#config)
    const env = Object.entries(process.env).filter(([name]) => !/KEY|TOKEN|SECRET/i.test(name))
    const child = spawn(program, words, {
      // Windows looks for a program in the working directory first.
      cwd: dirname(process.execPath),
      env: Object.fromEntries(env),
      stdio: ['pipe', 'pipe', 'ignore'],
      windowsHide: true,
    })
    let hasAnswered = false
    const fail = (why) => {
      if (child === this.#process) this.#fail(why, hasAnswered ? '' : ` ${REMEDY}`)
    }
    child.on('error', (error) => fail(`could not be started (${program}: ${error.code})`))
    child.on('exit', (code, signal) => fail(`stopped (${program}: ${signal ?? `exit ${code}`})`))
    child.stdin.on('error', () => {}) // 'exit' reports it
    createInterface({ input: child.stdout }).on('line', (line) => {
      try {
        this.#settle(JSON.parse(line))
        hasAnswered = true
      } catch {
        fail(`gave an unreadable answer (${program})`)
      }
    })
    // The child must never be what keeps DSH running.
    for (const handle of [child, child.stdin, child.stdout]) handle.unref()
    return child
  }

  #settle({ id, result, error }) {
    const { resolve, reject, timer } = this.#waiting.get(id)
    this.#waiting.delete(id)
    clearTimeout(timer)
    if (error === undefined) resolve(result)
    else reject(new Error(error))
  }

  #fail(why, remedy = '') {
    const problem = `the Python helper ${why}`
    this.#failedAt = Date.now()
    this.#tell(`${problem}, so leaked tool calls are not recovered.${remedy}`)
    this.#stop(new Error(`seekmend: ${problem}.${remedy}`))
  }

  #stop(error) {
    this.#process?.stdin.destroy()
    this.#process?.kill('SIGKILL')
    this.#process = null
    for (const { reject, timer } of this.#waiting.values()) {
      clearTimeout(timer)
      reject(error)
    }
    this.#waiting.clear()
  }
}
