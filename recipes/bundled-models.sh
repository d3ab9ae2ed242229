#!/bin/sh
# Trains the bundled models, and stores them in the package in half precision. See docs/models.md.
# usage: bundled-models.sh DATA OUT
set -eu
data=$1 out=$2
bundled="$(dirname "$0")/../sketchexplain/bundled"

stage() {
    name=$1
    shift
    sketchexplain train "$data" --classes "$bundled/${name%%-*}.txt" --out "$out/$name" --resume "$@"
}

bundle() {
    stage "$@"
    python -c 'import sys, sketchexplain as sx
sx.save_model(sx.load_model(sys.argv[1]), sys.argv[2], half=True, overwrite=True)' "$out/$1" "$bundled/$1"
}

small="--arch sketchxainet-small"
stage quickdraw30-seed $small --epochs 5 --batch-size 256
stage quickdraw345-seed $small --init "$out/quickdraw30-seed" --per-class 1500 --epochs 1 --batch-size 256
stage quickdraw345-trunk $small --init "$out/quickdraw345-seed" --loss plain --max-steps 2800 --batch-size 512 --seed 1

trunk="$out/quickdraw345-trunk"
bundle quickdraw345 $small --init "$trunk" --loss plain --max-steps 1400 --batch-size 512 --learning-rate 1.5e-3 --seed 2

bundle quickdraw30-cnn --arch cnn-small --epochs 3
bundle quickdraw30-bagnet --arch bagnet33 --width 8 --depth 1 --image-size 72 --set line_width=1.5 \
    --epochs 3 --batch-size 64

# The last steps go without augmentation, so the models end on strokes in the order that people draw them.
small="$small --batch-size 256"
taught="$small --teacher bundled:quickdraw30-bagnet"
stage quickdraw30-main $small --init "$trunk" --epochs 5 --learning-rate 3e-3
stage quickdraw30-taught $taught --init "$out/quickdraw30-main" --epochs 4 --learning-rate 2.5e-3 --seed 3
stage quickdraw30-settled $taught --init "$out/quickdraw30-taught" --epochs 1 --learning-rate 1.2e-3 --seed 5
bundle quickdraw30 $taught --init "$out/quickdraw30-settled" --no-augment --epochs 1 --learning-rate 6e-4 --seed 6
stage quickdraw30-plain-main $small --loss plain --init "$trunk" --epochs 4 --learning-rate 3e-3
bundle quickdraw30-plain $small --loss plain --init "$out/quickdraw30-plain-main" --no-augment --max-steps 300 \
    --learning-rate 5e-4 --seed 1

sketchexplain analyze primitives "$data" --strokes 8000 --out "$out/primitives"
cp "$out/primitives/primitives-100.json" "$bundled/primitives.json"
