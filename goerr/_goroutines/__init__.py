"""Goroutines on threads and asyncio, their reports, and the crash."""
