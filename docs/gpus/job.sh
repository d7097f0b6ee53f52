#!/bin/bash
# Trains in a Hugging Face Job, and pushes the models, since a Job's disk is lost at its end:
#
#   bash job.sh git+https://github.com/OWNER/icp USER/NAME [FLAGS]
#
# The Job's own limit leaves an hour for installing, and for downloading and preparing CelebA.
# With --device cuda, it fails at once if torch cannot use the GPU, and is not billed for an hour on the CPU.
set -eu
source=$1 repository=$2
shift 2

hf jobs uv run --detach --flavor "${FLAVOR:-a100-large}" --timeout 2h --secrets HF_TOKEN --with "$source" -- \
    icp train "${RECIPE:-celeba}" --device cuda --max-time 1h --push-to-hub "$repository" "$@"
