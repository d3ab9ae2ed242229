#!/bin/sh
# Trains the bundled models, and stores them in the package in half precision. See docs/models.md.
# usage: bundled-models.sh DATA OUT
set -eu
data=$1 out=$2
bundled="$(dirname "$0")/../sketchexplain/bundled"

train() {
    name=$1
    shift
    sketchexplain train "$data" --classes "$bundled/${name%%-*}.txt" --out "$out/$name" --resume "$@"
    python -c 'import sys, sketchexplain as sx; sx.save_model(sx.load_model(sys.argv[1]), sys.argv[2], half=True)' \
        "$out/$name" "$bundled/$name"
}

train quickdraw30 --arch sketchxainet-small --epochs 5 --batch-size 256
train quickdraw30-plain --arch sketchxainet-small --epochs 5 --batch-size 256 --loss plain
train quickdraw30-cnn --arch cnn-small --epochs 3
train quickdraw30-bagnet --arch bagnet33 --width 8 --depth 1 --image-size 72 --set line_width=1.5 \
    --epochs 3 --batch-size 64
train quickdraw345 --arch sketchxainet-small --init "$out/quickdraw30" --per-class 1500 --epochs 1 --batch-size 256

sketchexplain analyze primitives "$data" --strokes 8000 --out "$out/primitives"
cp "$out/primitives/primitives-100.json" "$bundled/primitives.json"
