"""Video links from Common Crawl's WAT files."""
