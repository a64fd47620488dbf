"""Bring a second of sound, its picture and its caption into one space."""

from contrastive import CAPTIONED, Pictures, Sounds, Words, arguments, train

from reelset.loaders import dataloader

if __name__ == "__main__":
    args = arguments()
    loader = dataloader(
        args.dataset,
        "audio-image-text",
        batch_size=args.batch_size,
        num_workers=args.workers,
        filters=CAPTIONED,
        size=64,
        mels=64,
    )
    train(loader, args.epochs, image=Pictures(), log_mel=Sounds(), text=Words())
