"""moto's S3 server on loopback, for this process and its children."""

from contextlib import contextmanager


@contextmanager
def running_s3(monkeypatch, bucket):
    """Yields a file system for a server that holds one empty bucket."""
    import s3fs
    from moto.backends import get_backend
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    try:
        (store := s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)).mkdir(bucket)
        yield store
    finally:
        server.stop()
        get_backend("s3").reset()
        s3fs.S3FileSystem.clear_instance_cache()
