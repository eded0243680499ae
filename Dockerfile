FROM python:3.11-slim

WORKDIR /app
# PyPI's torch for Linux brings several GB of CUDA. Both commands read the pinned versions.
COPY requirements.txt .
RUN pip install --no-cache-dir --no-deps --index-url https://download.pytorch.org/whl/cpu "$(grep ^torch== requirements.txt)"
COPY . .
RUN grep == requirements.txt > pins.txt && pip install --no-cache-dir --constraint pins.txt ".[team,openai,anthropic,ollama]"

RUN useradd --create-home rag-chat && install -d -o rag-chat /data /models
USER rag-chat
WORKDIR /data
ENV RAG_CHAT_HOME=/data RAG_CHAT_CACHE=/models HF_HOME=/models/hub
EXPOSE 8501
CMD ["rag-chat", "serve", "--host", "0.0.0.0", "--port", "8501"]
