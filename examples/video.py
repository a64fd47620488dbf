"""Match clips with their captions, from 8 uniform frames of each."""

from contrastive import CAPTIONED, Pictures, Words, arguments, train

from reelset.loaders import dataloader

if __name__ == "__main__":
    args = arguments()
    loader = dataloader(
        args.dataset,
        "video",
        batch_size=args.batch_size,
        num_workers=args.workers,
        filters=CAPTIONED,
        size=64,
        frames=8,
    )
    train(loader, args.epochs, video=Pictures(), text=Words())
