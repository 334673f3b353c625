"""The routes. Each reads its request, calls the service, and writes the reply."""
