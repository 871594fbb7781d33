name: psdviz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - bokeh>=3.8,<3.11
  - charset-normalizer>=3.4
  - contourpy>=1.2
  - cvxpy>=1.6
  - holoviews>=1.22
  - imagecodecs>=2025.3
  - jinja2>=3.1
  - jupyterlab>=4.3
  - matplotlib-base>=3.8
  - numpy>=2.0
  - pandas>=2.2
  - panel>=1.9,<1.13
  - param>=2.4
  - scipy>=1.15
  - sympy>=1.13
  - threadpoolctl>=3.5
  - tifffile>=2025.3
  - tqdm>=4.66
  - pip
  - pip:
      - python-calamine>=0.4 # conda-forge has none for Python 3.14
      - .
