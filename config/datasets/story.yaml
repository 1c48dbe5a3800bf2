alice:
  licence: Regions CC BY 4.0, word times CC0, book in the public domain
  credit: >-
    Brennan et al. 2016, Brain Lang 157:81 (regions, from a third party's copy); Bhattasali et al.
    2020, OpenNeuro ds002322 (word times); Lewis Carroll, through Project Gutenberg (book)
  tried: false
  files:
    alice-gutenberg.txt:
      url: https://www.gutenberg.org/cache/epub/11/pg11.txt
      revised: true
    annotations.tsv:
      url: https://raw.githubusercontent.com/OpenNeuroDatasets/ds002322/5642f45d9c1997f9fe825f698b6f20fa94e6df29/code/annotations.tsv
      checksum: sha256:6e25b0d85a1457a75c608f2a298dbef97172f83270eb35a82b43c92229d0e46c
    roi_10mm/s18-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s18-timecourses.txt
      checksum: sha256:12c2dfee94d656c9e3f73dcfba2e28cfa80369318deab6ea43568b1906b335f8
    roi_10mm/s22-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s22-timecourses.txt
      checksum: sha256:d58efaf42b4be5faa71b4f5f9d82fb2caed563f090224cc7ecd089249b688acf
    roi_10mm/s23-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s23-timecourses.txt
      checksum: sha256:20857b0c0364a8c31ce41ca797951a8982136faa223bc26f036ac51f440fdac8
    roi_10mm/s24-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s24-timecourses.txt
      checksum: sha256:af4f11fb7801c5ce921cbab254f86dc04fc00b4968c84c5a3780998b6f35f153
    roi_10mm/s26-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s26-timecourses.txt
      checksum: sha256:5d224b5be98d1e7e9f85513fa1d4537476a06c07ad710aa0a3dcf20e53164b66
    roi_10mm/s28-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s28-timecourses.txt
      checksum: sha256:b41075472475d8fbd1cdf57bc0b2f5dfa4f4e50631316405fe940149602f94fb
    roi_10mm/s30-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s30-timecourses.txt
      checksum: sha256:789381736590af201af6945356507d7404331a5e7bbbe15ea369e1f8f6bf5dab
    roi_10mm/s31-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s31-timecourses.txt
      checksum: sha256:5755385b5f0cce45ce67233243dbb03c366079a4a6ef5ba66b4454a35ca8ffd7
    roi_10mm/s33-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s33-timecourses.txt
      checksum: sha256:6fe19447cd790deb4171814e2b5d55d958997642bc479d13f7c40d03aeebd7c4
    roi_10mm/s35-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s35-timecourses.txt
      checksum: sha256:7b9db41b6c253740fff52ef36e604cbfdca553ddb92f640b9817e526723eaf34
    roi_10mm/s36-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s36-timecourses.txt
      checksum: sha256:4da33ce80863d72f3a26f37a579f44e74d15e2555a27ce05c9345f8a3141e36e
    roi_10mm/s37-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s37-timecourses.txt
      checksum: sha256:8f188106f1ac656a778d2b548ff30fd5cc9247ffbb3151a808d0985cca3fed16
    roi_10mm/s38-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s38-timecourses.txt
      checksum: sha256:85951160df6a3e9c2ec668386a3dc869ed8b119ad6c5a16bb55688388cd30c17
    roi_10mm/s39-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s39-timecourses.txt
      checksum: sha256:0859bd202d373fd03a5461613110f5177233b6f636155d6f0110565b73c0b469
    roi_10mm/s40-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s40-timecourses.txt
      checksum: sha256:5512aeeb751f8d3e19ed7695cc98ac564e6381708d36c0dc8017ce7360cd8fa8
    roi_10mm/s41-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s41-timecourses.txt
      checksum: sha256:6de0713b151422d5bfb80e72691c3451dbc5ec9bf214e7e9b8bb2b0031d8f012
    roi_10mm/s42-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s42-timecourses.txt
      checksum: sha256:c7bacb0f7462a41d7834174ca4898107ef880d7a531f048b5006b277370d43ac
    roi_10mm/s43-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s43-timecourses.txt
      checksum: sha256:cd21bcf718a33402127f63bb7dcd6058f2b13478d96b2a3e8bcea1d92e4a0703
    roi_10mm/s44-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s44-timecourses.txt
      checksum: sha256:eb5eaa6ef4c439c21fea8441cdcb7a269b36ba6f825cc44622404d5cbb530668
    roi_10mm/s45-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s45-timecourses.txt
      checksum: sha256:7f31bea4da79dff105f907e2476036aea9962fb421931ece1d4bdce7393aadbe
    roi_10mm/s46-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s46-timecourses.txt
      checksum: sha256:99b59482110ae20ba1505bddbf6de0ee55c465263173dad43e53939d42ce7d97
    roi_10mm/s47-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s47-timecourses.txt
      checksum: sha256:4eba0d95942e29074921f081b61d76091605d91fb237f21ab884a35fbb6bc8b3
    roi_10mm/s48-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s48-timecourses.txt
      checksum: sha256:921f4a7751837064d09c392be7f7ea127f98e1e2593f334478b5538bf62e28a0
    roi_10mm/s49-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s49-timecourses.txt
      checksum: sha256:13509ee9a7a58bc6c4470df7dd03cfcca7b117fb43d1b518e850c3a527902186
    roi_10mm/s50-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s50-timecourses.txt
      checksum: sha256:7866c5aab74a2a20ddf8189d0717514577f63896ab64965ba2cb8ae07d698396
    roi_10mm/s51-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s51-timecourses.txt
      checksum: sha256:841e09a0a0502c8040610170b4ff63f09581755eed8b4073e1d89719ed755433
    roi_10mm/s52-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s52-timecourses.txt
      checksum: sha256:ccc5f9b93b69abb2cffeea0f85e84ee149a2c596b6f8bc9fd64e9af6553d2bd4
    roi_10mm/s53-timecourses.txt:
      url: https://raw.githubusercontent.com/daandouwe/Thesis/ec54039b6ac5ad7bf8c81b91768108e5be5c1ce0/brain-data/syntax-in-rnng/alice_data_shared/10mm/s53-timecourses.txt
      checksum: sha256:b4aa64474dcb6a17184100b9e840ac3baba5aebad23f8ad5828534aad2d24b81

alice_voxels:
  licence: CC0
  credit: Bhattasali et al. 2020, OpenNeuro ds002322 (voxels)
  tried: false
  files:
    sub-18_task-alice_bold_preprocessed.nii.gz:
      url: https://s3.amazonaws.com/openneuro.org/ds002322/derivatives/sub-18/sub-18_task-alice_bold_preprocessed.nii.gz
      checksum: md5:616d013c935871baad653cd84e9302cb
