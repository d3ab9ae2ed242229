#!/bin/sh
# SketchXAI's table 1 at a size for two cores: every model gets the same data and passes. See docs/analyses.md.
# usage: ablations.sh DATA OUT
set -eu
data=$1 out=$2
classes="$(dirname "$0")/../sketchexplain/bundled/quickdraw30.txt"

train() {
    printf '%s: ' "$1"
    name=$1
    shift
    sketchexplain train "$data" --classes "$classes" --out "$out/$name" --resume \
        --per-class 500 --epochs 1 --batch-size 64 --optimizer muon "$@"
}

train layout --arch sketchxainet-small
train plain --arch sketchxainet-small --loss plain
for input in shape location order; do
    train "no-$input" --arch sketchxainet-small --loss plain --ablate "$input"
done
train cnn-small --arch cnn-small
train sketch-a-net --arch sketch-a-net --width 16 --image-size 96 --learning-rate 3e-3
train resnet --arch timm:resnet10t --image-size 48 --set line_width=1.25 --learning-rate 3e-3
train vit --arch timm:test_vit --image-size 64 --learning-rate 3e-3
