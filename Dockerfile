FROM python:3.13-slim

# Every run starts in a new container, so a module without bytecode would be compiled again each time. The official
# image has none for the standard library. "unchecked-hash" keeps it valid when a layer's timestamps change.
RUN python3 -m compileall -q -f -j 0 --invalidation-mode unchecked-hash \
    -x '/(site-packages|test|idlelib|tkinter|turtledemo|lib2to3|ensurepip|pydoc_data)/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

COPY requirements/runtime.txt /app/requirements.txt
RUN python3 -B -m pip install --quiet --no-cache-dir --no-compile --disable-pip-version-check --root-user-action ignore \
    --no-deps --require-hashes --only-binary :all: --requirement /app/requirements.txt \
    && python3 -m compileall -q -j 0 --invalidation-mode unchecked-hash -x '/pip/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"

COPY entrypoint.py /app/entrypoint.py
COPY antemortem_action /app/antemortem_action
RUN python3 -m compileall -q --invalidation-mode unchecked-hash /app/antemortem_action

# No USER: GitHub's runner needs root to share its files. No shell: it would drop INPUT_API-KEY and the like.
# -I keeps the working directory, which holds the pull request's files, off the import path.
ENTRYPOINT ["python3", "-I", "/app/entrypoint.py"]
