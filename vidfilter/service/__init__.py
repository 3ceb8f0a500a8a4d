"""`vidfilter serve`: uploads and their moderation over HTTP. It needs the extra `serve`."""
