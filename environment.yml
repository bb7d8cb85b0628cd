# conda env create -f environment.yml && conda activate labkit && labkit lab
name: labkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - anywidget>=0.9.18
  - cloudpickle>=3
  - filelock>=3.15
  - ipywidgets>=8.1
  - jax>=0.5
  - jaxlib=*=cpu*
  - jupyterlab>=4.2,<5
  - lean4=4.33
  - loky>=3.5
  - matplotlib-base>=3.8
  - numba>=0.61
  - numpy>=1.26
  - pandas>=2.2
  - pillow>=10
  - platformdirs>=4
  - psutil>=5.9
  - pydantic>=2.7,<3
  - pytorch-cpu=2.10
  - pyyaml>=6
  - safetensors>=0.4.3
  - scipy>=1.11
  - sympy>=1.13
  - tqdm>=4.66
  - pip
  - pip:
      - --editable .[robot]
      - maude>=1.6; sys_platform == 'linux' and platform_machine == 'x86_64'
      - gymnasium[classic-control]>=1.0
