const express = require('./')

const say = (name, happened) => console.log(name, Boolean(happened))
const pause = () => new Promise(resolve => setTimeout(resolve, 20))
const reject = async () => { await pause(); throw new Error('late') }
const answer = (req, res) => res.end('handler')
process.on('unhandledRejection', () => {})

// Gives the body, and the URL that the app's error middleware saw.
async function visit (build) {
  const app = express()
  const seen = {}
  build(app)
  app.use((error, req, res, next) => { seen.url = req.url; res.end('error') })
  const server = await new Promise(resolve => { const made = app.listen(0, '127.0.0.1', () => resolve(made)) })
  seen.body = await fetch(`http://127.0.0.1:${server.address().port}/a/1`, { signal: AbortSignal.timeout(2000) })
    .then(response => response.text(), () => 'hang')
  await pause().then(pause)
  return seen
}

async function main () {
  say('t1', (await visit(app => app.use('/a', express.Router().get('/1', reject)))).url !== '/a/1')
  say('t2', (await visit(app => app.use(() => Promise.reject(), answer))).body !== 'error')
  say('t3', (await visit(app => app.use(async (req, res, next) => { next(); await reject() }, answer))).url)
  say('t4', (await visit(app => app.route('/a/1').get((req, res, next) => next(), reject))).body !== 'error')
  say('t5', (await visit(app => app.param('id', reject).get('/a/:id', answer))).body === 'hang')
  say('t6', (await visit(app => app.use('/a', express().get('/1', reject)))).body !== 'error')
  let executed = false
  await visit(app => app.use((req, res) => { res.end(); return { then () { executed = true } } }))
  say('f4', executed)
  say('works', (await visit(app => app.use(reject))).body === 'error')
  process.exit()
}

main()
