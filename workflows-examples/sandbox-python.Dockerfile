# Save as .github/sandbox.Dockerfile, for sandbox.yml. Each run gets the project's own files laid over /work.
FROM python:3.13-slim
WORKDIR /work
# Install only the dependencies. An installed copy of the project would be tested in place of the change.
COPY requirements.txt .
RUN python3 -m pip install --no-cache-dir pytest --requirement requirements.txt
ENV PYTHONPATH=/work:/work/src
