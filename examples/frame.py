"""Match frames with their captions, as CLIP does, with a torchvision augmentation."""

from contrastive import CAPTIONED, Pictures, Words, arguments, train
from torchvision.transforms import v2

from reelset.loaders import dataloader

if __name__ == "__main__":
    args = arguments()
    loader = dataloader(
        args.dataset,
        "frame",
        batch_size=args.batch_size,
        num_workers=args.workers,
        filters=CAPTIONED,
        size=96,
        crop=False,
        transform=v2.RandomResizedCrop(64, scale=(0.5, 1)),
    )
    train(loader, args.epochs, image=Pictures(), text=Words())
