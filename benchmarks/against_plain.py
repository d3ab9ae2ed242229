"""sketchexplain against the plain procedures and the grad-cam package: same weights, same steps, fp32."""

from functools import partial

import numpy as np
import pytorch_grad_cam as package
import torch
from measuring import duration, print_table, seconds
from plain import AuthorsNet, authors_inputs, authors_sli, authors_training_step, patch_by_patch
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

import sketchexplain as sx
from sketchexplain.training.plan import TrainingPlan
from sketchexplain.training.step import Stepper

CAM_CLASSES = {
    "grad-cam": package.GradCAM,
    "grad-cam++": package.GradCAMPlusPlus,
    "xgrad-cam": package.XGradCAM,
    "ablation-cam": package.AblationCAM,
    "eigengrad-cam": package.EigenGradCAM,
    "layer-cam": package.LayerCAM,
    "fullgrad": package.FullGrad,
}
_HEADER = ("Work, per sketch", "Plain", "sketchexplain", "Faster by")


def _row(work, theirs, ours):
    return work, duration(theirs), duration(ours), f"{theirs / ours:.3g}x"


def _loaded(architecture, classes, **settings):
    model = sx.build_model(architecture, classes, settings)
    model.move_to(torch.device("cpu"))
    return model


def sli(sketches, classes):
    model = _loaded("sketchxainet-tiny", classes)
    plain = AuthorsNet.copy_of(model.network)
    model.network.requires_grad_(False)
    ours = partial(sx.explain, method="sli", model=model, optimizer="paper")
    authors_sli(plain, sketches[0], 0, steps=2)
    ours(sketches[0], steps=2)
    theirs = np.mean([seconds(partial(authors_sli, plain, sketch, 0)) for sketch in sketches[:2]])
    yield _row("SLI, Tiny, 500 sketches", theirs, seconds(lambda: ours(sketches[:500])) / 500)
    yield _row("SLI, Tiny, one sketch", theirs, np.mean([seconds(partial(ours, sketch)) for sketch in sketches[:5]]))
    padded = _loaded("sketchxainet-tiny", classes, padded=True)
    padded.network.requires_grad_(False)
    yield _row("SLI, Tiny with the authors' padding", theirs, seconds(lambda: ours(sketches[:4], model=padded)) / 4)


def predicting(sketches, classes):
    model = _loaded("sketchxainet-tiny", classes)
    plain = torch.no_grad()(AuthorsNet.copy_of(model.network))
    theirs = seconds(lambda: plain(*authors_inputs(sketches[:100])), 2) / 100
    yield _row("Predicting with Tiny", theirs, seconds(lambda: sx.predict(sketches[:5000], model)) / 5000)


def training(sketches, classes):
    labels, plain = sketches.class_numbers(classes), AuthorsNet(len(classes))
    optimizer = torch.optim.AdamW(plain.parameters(), 3e-4, weight_decay=1e-4)
    authors_training_step(plain, optimizer, sketches[:4], labels[:4])
    theirs = seconds(lambda: authors_training_step(plain, optimizer, sketches[:100], labels[:100]), 2) / 100
    for loss in ("plain", "layout"):
        stepper = Stepper(_loaded("sketchxainet-tiny", classes), TrainingPlan(loss=loss, precision="fp32"), 100)
        stepper.begin_epoch()
        steps = [partial(stepper, n, sketches[100 * n :][:100], labels[100 * n :][:100]) for n in range(25)]
        yield _row(f"Training Tiny, batch 100, {loss} loss", theirs, np.mean(list(map(seconds, steps))[5:]) / 100)


def bagnet(sketches, classes):
    model = _loaded("bagnet33", classes)
    some = slice(None, None, 224 * 224 // 500)
    ink = model.render(sketches[:1])
    theirs = seconds(lambda: patch_by_patch(model, ink, 0, chosen=some)) * some.step
    ours = seconds(lambda: sx.explain(sketches[:3], "patch-heatmap", model)) / 3
    yield _row("BagNet-33 heatmap, 224 px", theirs, ours)


def papers(sketches, classes):
    print_table(_HEADER, (row for work in (sli, training, predicting, bagnet) for row in work(sketches, classes)))


def cams(sketches, classes):
    def rows():
        model, few = _loaded("timm:resnet18", classes, image_size=112), sketches[:2]
        images = model.colours(model.render(few)).contiguous().requires_grad_()
        targets = [ClassifierOutputTarget(int(label)) for label in few.class_numbers(classes)]
        for name, method in CAM_CLASSES.items():
            repeats = 1 if name == "ablation-cam" else 5
            with method(model.network.requires_grad_(), [model.network.layer4] * (name != "fullgrad")) as reference:
                theirs = seconds(partial(reference, images, targets), repeats)
            model.network.requires_grad_(False)
            # The stream, since `explain` would also try this untrained model on the examples, and call it out.
            ours = seconds(lambda name=name: list(sx.explain_each(few, name, model)), repeats)
            yield _row(name, theirs / 2, ours / 2)

    print_table(("ResNet-18, 112 px, per sketch", "grad-cam package", *_HEADER[2:]), rows())
