const http = require('http')
const zlib = require('zlib')
const parsers = require('./')

const say = (name, happened) => console.log(name, Boolean(happened))
const plain = Buffer.from('{"a":1}')
const packed = zlib.brotliCompressSync(plain)

async function status (parser, body = packed, coding = 'br') {
  const server = http.createServer((req, res) => parser(req, res, error => {
    res.statusCode = error ? error.status || 500 : req.body.a === 1 ? 200 : 422
    res.end()
  }))
  await new Promise(resolve => server.listen(0, '127.0.0.1', resolve))
  const headers = { 'content-type': 'application/json', 'content-encoding': coding }
  const response = await fetch(`http://127.0.0.1:${server.address().port}`, { method: 'POST', headers, body })
  return response.status
}

async function main () {
  say('t1', await status(parsers.json(), zlib.brotliCompressSync(zlib.gzipSync(plain)), 'gzip, br') === 415)
  say('t2', await status(parsers.json()) !== 200)
  say('t3', await status(parsers()) !== 200)
  await status(parsers.json({ verify: (req, res, bytes) => say('t4', bytes.equals(plain)) }))
  say('t5', await status(parsers.json({ inflate: false })) !== 415)
  say('works', await status(parsers.json(), zlib.brotliCompressSync(Buffer.alloc(1e6))) === 413)
  // This stands in for a Node version that has no Brotli.
  Object.defineProperty(zlib, 'createBrotliDecompress', { value: undefined })
  say('f1', await status(parsers.json()) !== 415)
  process.exit()
}

main()
