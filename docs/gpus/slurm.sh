#!/bin/bash
# Runs `icp ARGUMENTS` under Slurm, and goes on from its last save whenever the job is requeued:
#
#   sbatch slurm.sh train celeba --out runs/celeba
#   sbatch --array 0-7 slurm.sh study dsprites --out runs/study     # one method to a task
#
#SBATCH --job-name=icp
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
set -u

if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then
    read -ra methods <<<"${METHODS:-beta-vae beta-tcvae factor-vae dip-vae-i dip-vae-ii annealed-vae icp icp-tc}"
    set -- "$@" --method "${methods[$SLURM_ARRAY_TASK_ID]}"
fi

# Training must fail if torch cannot use the GPU, and not hold it for hours while the CPU works.
if [[ "$1" =~ ^(train|study|add-prior)$ && " $*" != *" --device"* ]]; then
    set -- "$@" --device cuda
fi

# USR1 comes five minutes before the time limit. TERM comes with preemption, after which Slurm itself requeues.
stopped=""
trap 'stopped=limit; kill -TERM $training' USR1
trap 'stopped=${stopped:-other}; kill -TERM $training' TERM
icp "$@" &
training=$!
wait $training
status=$?
if [ -n "$stopped" ]; then  # a signal ends the first wait, and the run is still saving
    wait $training
    status=$?
fi
if [ "$stopped" = limit ] && [ $status -ne 0 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
