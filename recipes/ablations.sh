#!/bin/sh
# SketchXAI's table 1 at a size for two cores, and how readable SLI is on each network. See docs/networks.md.
# usage: ablations.sh DATA OUT [NAME...]
# DATA is QuickDraw in train/, valid/ and test/. Each NAME is one of the rows at the end; by default, all are run.
set -eu
data=$1 out=$2
shift 2
wanted=" $* "
classes="$(dirname "$0")/../sketchexplain/bundled/quickdraw30.txt"

# Trains one network, and scores SLI on 100 test sketches.
run() {
    name=$1
    shift
    case $wanted in "  " | *" $name "*) ;; *) return ;; esac
    echo "== $name"
    sketchexplain train "$data" --classes "$classes" --out "$out/$name" --resume \
        --optimizer muon --learning-rate 5e-3 "$@"
    sketchexplain score "$data" --classes "$classes" --model "$out/$name" --out "$out/$name-sli" \
        --method sli --metric readability --strokes 3-14 --limit 100
}

# Every row of the table gets the same sketches and steps.
row() {
    run "$@" --per-class 2000 --epochs 1 --batch-size 64
}

row layout --arch sketchxainet-small
row plain --arch sketchxainet-small --loss plain
for input in shape location order; do
    row "no-$input" --arch sketchxainet-small --loss plain --ablate "$input"
done

former="--arch sketchformer --width 64 --depth 3 --set decoder_depth=1 --set heads=4 --set dropout=0"
row sketchformer $former
row sketch-r2cnn --arch sketch-r2cnn --width 32 --depth 1 --set cnn=small --image-size 48 --set line_width=1.25
row sketchmate --arch sketchmate --width 32 --depth 1 --set cnn=small --image-size 48 --set line_width=1.25
row sketchaa --arch sketchaa --width 64 --set cnn=small --image-size 48 --set line_width=1.25

row cnn-small --arch cnn-small
row sketch-a-net --arch sketch-a-net --width 16 --image-size 96
row resnet --arch timm:test_resnet --image-size 64
row vit --arch timm:test_vit --image-size 64 --set line_width=3

# SketchFormer learns slowly, so it gets a longer run as well.
run sketchformer-long $former --epochs 2 --no-augment
