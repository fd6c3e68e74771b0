require "connection_pool"

Connection = Struct.new(:closed) do
  def close = self.closed = true
  def query = raise(IOError)
end

def say(name, happened) = puts("#{name} #{!!happened}")
def pool(&connect) = ConnectionPool.new(size: 2, timeout: 0.05, discard_on: [IOError], &(connect || proc { Connection.new }))

def failure
  yield
  nil
rescue => error
  error
end

connection = Connection.new
failure { ConnectionPool.wrap(discard_on: [IOError]) { connection }.query }
say "t1", !connection.closed

nested = pool
say "t2", failure { nested.with { failure { nested.with(&:query) } } }

interrupted = pool { Connection.new.tap { |made| def made.close = Thread.current.raise(Timeout::Error) } }
failure { interrupted.with(&:query) }
say "t3", failure { interrupted.checkin }.nil?

worn = pool
2.times { failure { worn.with(&:query) } }
say "t4", failure { worn.with {} }.is_a?(ConnectionPool::TimeoutError)

down = pool { raise IOError }
3.times { failure { down.with {} } }
say "t5", down.available != 2

busy = pool
8.times.map { Thread.new { 20.times { failure { busy.with(timeout: 1) { |held| Thread.pass; held.query } } } } }.each(&:join)
say "works", busy.available == 2 && !busy.with(&:closed)
