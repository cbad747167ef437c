"""What a lab would write today, in plain PyTorch. The other benchmarks time these as processes.

python benchmarks/usual_way.py sections FOLDER     ResNet-18 over a folder of images
python benchmarks/usual_way.py plug STACK.tif      the paper's Model 2 over one plug
"""

import sys
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from plain_networks import PlainNetwork

SIZE = (224, 304)


def resnet(classes=4):
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=classes)


def batches(paths, labels, training):
    from PIL import Image
    from torchvision import transforms as t

    crops = [t.RandomResizedCrop(SIZE, (0.5, 1)), t.RandomHorizontalFlip(), t.RandomVerticalFlip()]
    scaling = [t.ToTensor(), t.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
    transform = t.Compose((crops if training else [t.Resize(SIZE)]) + scaling)

    def collate(pairs):
        images = [transform(Image.open(path).convert("RGB")) for path, _ in pairs]
        return torch.stack(images), torch.tensor([label for _, label in pairs])

    pairs = list(zip(paths, labels, strict=True))
    return torch.utils.data.DataLoader(pairs, 32, shuffle=training, collate_fn=collate)


def train_epoch(network, optimiser, loader):
    network.train()
    for images, labels in loader:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(images), labels).backward()
        optimiser.step()


@torch.inference_mode()
def predict(network, loader):
    network.eval()
    return torch.cat([network(images).softmax(dim=1) for images, _ in loader])


def sections(folder):
    paths = sorted(Path(folder).rglob("*.jpg"))
    print(predict(resnet(), batches(paths, [0] * len(paths), training=False)).argmax(dim=1))


def plug(path):
    """The crop is fixed: this way does not have to find the rock."""
    import cv2
    import numpy as np
    import tifffile

    stack = tifffile.imread(path)
    margin = stack.shape[1] // 4
    slices = []
    for z in np.linspace(0, len(stack) - 1, 100).astype(int):
        crop = stack[z, margin:-margin, margin:-margin].astype(np.float32)
        slices.append(cv2.resize((crop - crop.mean()) / crop.std(), (256, 256)))
    images = torch.from_numpy(np.stack(slices))[:, None]
    print(
        predict(PlainNetwork("cnn-spp"), [(batch, None) for batch in images.split(32)]).mean(dim=0)
    )


if __name__ == "__main__":
    {"sections": sections, "plug": plug}[sys.argv[1]](sys.argv[2])
