# Your cluster. Edit this file, or a copy of it. An empty value means the cluster's default.
account:
gpu_partition:
cpu_partition:

# How sbatch asks for one GPU here: --gpus=1, --gpus=a100:1, --gres=gpu:1 or --gres=gpu:a100:1
gpu: --gpus=1
# The stages that get one. The others go to cpu_partition; [] uses no GPU at all.
gpu_stages: [translate, alti, labse, comet, train]

# No job asks for more than these.
threads: 4
max_memory_gb: 240
max_hours: 24
