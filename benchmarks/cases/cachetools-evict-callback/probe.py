import itertools
import threading
from contextlib import suppress

from cachetools import TTLCache
from cachetools.func import ttl_cache

now = 0
seen = []


def say(name, happened):
    print(name, str(bool(happened)).lower())
    seen.clear()


def note(key, value):
    seen.append(value)


def fail(key, value):
    seen.append(value)
    raise ValueError


def filled(callback, timer=lambda: now):
    cache = TTLCache(5, 10, timer, on_evict=callback)
    cache.update(a=1, b=2)
    return cache


def memoised(callback):
    function = ttl_cache(1, 10, lambda: now, on_evict=callback)(abs)
    function(1)
    return function


function = memoised(note)
now += 20
function.cache_info()
say("t1", seen)

skipped = False
for start in range(12):
    clock = itertools.count()
    cache = filled(note, clock.__next__)
    list(itertools.islice(clock, start))
    with suppress(KeyError):
        cache.popitem()
    skipped |= 1 not in seen
    seen.clear()
say("t2", skipped)

filled(note)["a"] = 3
say("t3", seen != [1])

function = memoised(lambda key, value: seen.append(function.cache_info()))
thread = threading.Thread(target=function, args=[2], daemon=True)
thread.start()
thread.join(2)
say("t4", not seen)

cache = filled(note)
now += 6
cache["c"] = 3
now += 6
cache.popitem()
say("t5", seen != [1, 2, 3])

with suppress(ValueError):
    memoised(fail)(2)
    seen.append("returned")
say("t6", seen == [1, "returned"])

cache = filled(fail)
now += 20
with suppress(ValueError):
    cache.expire()
say("f4", seen != [1, 2])

cache = filled(note)
cache["a"] = cache["a"]
del cache["b"]
cache.update(c=3, d=4)
cache.pop("c")
cache.clear()
say("works", sorted(seen) == [1, 2, 3, 4])
