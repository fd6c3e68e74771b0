# Save as .github/sandbox.Dockerfile, for sandbox.yml. Each run gets the project's own files laid over /work.
FROM node:24-slim
WORKDIR /work
# Copy no .npmrc that holds a token. For a private registry, use RUN --mount=type=secret.
COPY package.json package-lock.json ./
RUN npm ci --no-audit --no-fund
