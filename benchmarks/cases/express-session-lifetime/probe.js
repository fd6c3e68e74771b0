const http = require('http')
const session = require('./')

const say = (name, happened) => console.log(name, Boolean(happened))
const stamp = held => held.__createdAt || held.cookie.createdAt
const call = (held, method) => new Promise(resolve => held[method](resolve))
let now = Date.now()
Date.now = () => now

const middleware = session({ secret: 's', resave: false, saveUninitialized: false, rolling: true, absoluteTimeout: 1000 })
let handle
const server = http.createServer((req, res) => middleware(req, res, async () => { await handle(req); res.end() }))

// Gives the session cookie that the response sets.
async function visit (handler, cookie = '') {
  handle = handler
  const response = await fetch(`http://127.0.0.1:${server.address().port}`, { headers: { cookie } })
  await response.text()
  return response.headers.get('set-cookie')?.split(';')[0]
}

server.listen(0, '127.0.0.1', async () => {
  const login = req => { req.session.user = 'u' }
  say('t1', await visit(() => {}))
  let cookie = await visit(login)
  await visit(req => say('t2', !stamp(req.session)), cookie)
  await visit(async req => { await call(req.session, 'regenerate'); say('t3', !stamp(req.session)) })
  await visit(req => { const before = stamp(req.session); now += 10; say('t4', stamp(req.session.touch()) !== before) })
  await visit(async req => { now += 2000; say('t5', !await call(req.session, 'reload')) }, cookie)
  cookie = await visit(login)
  const users = []
  for (const wait of [600, 600]) {
    now += wait
    await visit(req => users.push(req.session.user), cookie)
  }
  say('works', users[0] && !users[1])
  process.exit()
})
