"""Match sounds with their captions, as CLAP does: 10 s at 48 kHz, as 64 log-mel bands."""

from contrastive import CAPTIONED, Sounds, Words, arguments, train

from reelset.loaders import dataloader

if __name__ == "__main__":
    args = arguments()
    loader = dataloader(
        args.dataset,
        "audio",
        batch_size=args.batch_size,
        num_workers=args.workers,
        filters=CAPTIONED,
        sample_rate=48_000,
        seconds=10,
        mels=64,
    )
    train(loader, args.epochs, log_mel=Sounds(), text=Words())
