#!/bin/sh
# Theodorus et al.'s comparison of BagNet, ResNet, VGG and DenseNet by HI score. See docs/bagnet-comparison.md.
# usage: bagnet-comparison.sh small|paper DATA OUT [CLASSES]
set -eu
size=$1 data=$2 out=$3
classes=${4:-"axe,knife,sword,fork,rifle,cup,mug,teapot,wine bottle,wine glass"}

# TU-Berlin comes as class folders. Every tenth drawing is set aside first, so that no model sees what is scored.
if [ ! -d "$data/train" ]; then
    count=0
    for file in "$(cd "$data" && pwd)"/*/*; do
        count=$((count + 1)) split=train
        [ $((count % 10)) -ne 0 ] || split=test
        folder="$out/data/$split/$(basename "${file%/*}")"
        mkdir -p "$folder" && ln -sf "$file" "$folder"
    done
    data="$out/data"
fi

train() {
    name=$1
    shift
    sketchexplain train "$data" --classes "$classes" --out "$out/$name" --optimizer adamw --resume "$@"
}

if [ "$size" = paper ]; then
    set -- --image-size 224 --rotations 12 --folds 6 --patience 5 --epochs 100 --batch-size 32 --learning-rate 3e-4
    train bagnet --arch bagnet33 --init "${BAGNET_WEIGHTS:?name the ImageNet BagNet-33 file}" --unfreeze layer4 "$@"
    train resnet --arch timm:resnet50 --pretrained --unfreeze layer4 "$@"
    train vgg --arch timm:vgg16 --pretrained --unfreeze head "$@"
    train densenet --arch timm:densenet169 --pretrained --unfreeze features.denseblock4 "$@"
    set -- --stride 1
else
    set -- --image-size 64 --set line_width=1.5 --per-class 300 --epochs 2 --batch-size 32
    train bagnet --arch bagnet33 --width 16 --depth 1 --learning-rate 4e-3 "$@"
    train resnet --arch timm:resnet18 "$@"
    train vgg --arch timm:vgg11_bn --set mlp_ratio=0.0625 --learning-rate 3e-4 "$@"
    train densenet --arch timm:densenet121 "$@"
    set -- --stride 8 --limit 150
fi
sketchexplain score "$data" --model "$out/bagnet" "$out/resnet" "$out/vgg" "$out/densenet" \
    --method patch-heatmap --metric hi --out "$out/scores" "$@"
