# The data sets known by name. `Entry` in entries.py explains each key and gives its default.
#
# `forms` lists, for each group of splits, the sets of files that can serve. Only the first set is
# ever downloaded; the others are accepted from a mirror. Training files come before test files.

bibtex:
  title: Bibtex
  credit: Katakis, Tsoumakas and Vlahavas, 2008
  tail_fraction: 0.1
  format: train-test
  shape: {training rows: 4880, test rows: 2515, features: 1836, labels: 159}
  nonzeros: 335455
  positives: 11729
  forms:
    default: [[bibtex.mat]]
    xc: [[Bibtex_data.txt, Bibtex_trSplit.txt, Bibtex_tstSplit.txt]]
  files:
    Bibtex_data.txt:
      size: 6889089
      sha256: 9768a851d74823f125c5344d17eb2b1741f1615c926ba8b8387f5e76dfd53d24
      addresses:
        - https://raw.githubusercontent.com/theGuyWithBlackTie/Deep-Extreme-Multi-Label-Learning/e90e4fb5ebeba009358af529594db2201f8f434c/data/Bibtex-small/Bibtex_data.txt
    Bibtex_trSplit.txt:
      size: 236753
      sha256: 99c4b1f878bb3a43f547c2e6996e6c13477a777463bb77e9dae13b3b96569927
      addresses:
        - https://raw.githubusercontent.com/theGuyWithBlackTie/Deep-Extreme-Multi-Label-Learning/e90e4fb5ebeba009358af529594db2201f8f434c/data/Bibtex-small/Bibtex_trSplit.txt
    Bibtex_tstSplit.txt:
      size: 121927
      sha256: f51c5d01b0d2b5386ff0c1c26cdfcc8e92124f4e07022049468c672624df3651
      addresses:
        - https://raw.githubusercontent.com/theGuyWithBlackTie/Deep-Extreme-Multi-Label-Learning/e90e4fb5ebeba009358af529594db2201f8f434c/data/Bibtex-small/Bibtex_tstSplit.txt
    bibtex.mat:
      size: 998081
      sha256: f4b7601e25a8def5a574ab97208dc555e90e7553ae2cd77d8ed5899a935d2950
      addresses:
        - https://raw.githubusercontent.com/Stomach-ache/AdaTTL/68fff7811ab618ba6cfd90ca4e80828701131706/dataset/bibtex.mat

delicious:
  title: Delicious
  credit: Tsoumakas, Katakis and Vlahavas, 2008
  tail_fraction: 0.1
  format: train-test
  shape: {training rows: 12920, test rows: 3185, features: 500, labels: 983}
  nonzeros: 231722
  positives: 245937
  forms:
    default: [[delicious.mat]]
    xc: [[Delicious_data.txt, delicious_trSplit.txt, delicious_tstSplit.txt]]
  files:
    Delicious_data.txt:
      size: 4981827
      sha256: 7c6732b0ba3e2acb8b6f8cd147b83107f798e50fedf47c3429f549d53d971b9b
      addresses:
        - https://raw.githubusercontent.com/JinseokNam/CLPRNN/eae6c424fee65b3a00c07375d2c8a69549a87a54/data/Delicious/Delicious_data.txt
    delicious.mat:
      size: 1001823
      sha256: 1f6da6edefc426234fec457ee4958753366146f41cc3fedd6bf6cbc7f40ebf7a
      addresses:
        - https://raw.githubusercontent.com/Stomach-ache/AdaTTL/68fff7811ab618ba6cfd90ca4e80828701131706/dataset/delicious.mat
    delicious_trSplit.txt:
      size: 686088
      sha256: 8dbe2f693e62ae6e45ee617db8372fd5f547f4bb2f59e17c47f55c97b7977d1e
      addresses:
        - https://raw.githubusercontent.com/JinseokNam/CLPRNN/eae6c424fee65b3a00c07375d2c8a69549a87a54/data/Delicious/delicious_trSplit.txt
    delicious_tstSplit.txt:
      size: 169152
      sha256: aac14f9f84e6fe3f77d81db8ceb04be935e72adf22d9284d78d58d7763f242fa
      addresses:
        - https://raw.githubusercontent.com/JinseokNam/CLPRNN/eae6c424fee65b3a00c07375d2c8a69549a87a54/data/Delicious/delicious_tstSplit.txt

eurlex:
  title: EUR-Lex
  credit: Loza Mencía and Fürnkranz, 2008
  format: train-test
  shape: {training rows: 15539, test rows: 3809, features: 5000, labels: 3993}
  nonzeros: 3680000  # An estimate, at about 237 a row.
  positives: 82530
  note: The EUR-Lex with 186,104 features that PECOS and LIBSVM serve is another data set.
  forms:
    default: [[eurlex_train.txt, eurlex_test.txt]]
  files:
    eurlex_train.txt:
      git_blob: 002fcbb4dfe516224f91c311f4940a8be9215188
      addresses:
        - https://raw.githubusercontent.com/tomtung/omikuji/b860dc1d3363da757ddbd48ec663435849475247/examples/eurlex_train.txt
        - https://raw.githubusercontent.com/xmc-aalto/bonsai/bdf9fb3a0417c45754b25d70cea7598a3bb77882/sandbox/data/eurlex/eurlex_train.txt
    eurlex_test.txt:
      git_blob: 57aa8c3f73c1f53fe99d147651e87ecb5ba8ad8f
      addresses:
        - https://raw.githubusercontent.com/tomtung/omikuji/b860dc1d3363da757ddbd48ec663435849475247/examples/eurlex_test.txt
        - https://raw.githubusercontent.com/xmc-aalto/bonsai/bdf9fb3a0417c45754b25d70cea7598a3bb77882/sandbox/data/eurlex/eurlex_test.txt

wiki10:
  title: Wiki10
  credit: Zubiaga, 2009
  format: train-test
  shape: {training rows: 14146, test rows: 6616, features: 101938, labels: 30938}
  nonzeros: 9526572  # Both as PECOS's examples/spmm gives them.
  positives: 263705
  forms:
    default: [[wiki10-31k.tar.gz], [wiki10_train.txt, wiki10_test.txt]]
  files:
    wiki10-31k.tar.gz:  # No checksum is known, so its content is checked instead.
      size: 162277861  # From the download log in PECOS's KDD 2022 tutorial.
      members:
        - xmc-base/wiki10-31k/tfidf-attnxml/X.trn.npz
        - xmc-base/wiki10-31k/Y.trn.npz
        - xmc-base/wiki10-31k/tfidf-attnxml/X.tst.npz
        - xmc-base/wiki10-31k/Y.tst.npz
      counts: {training non-zeros: 9526572, training positives: 263705}
      addresses:
        - https://archive.org/download/pecos-dataset/xmc-base/wiki10-31k.tar.gz

cve:  # Its addresses say eurlex, but the files are vulnerability reports.
  title: CVE
  credit: soarsmu's replication package for ICPC 2022
  format: train-test
  shape: {training rows: 6016, test rows: 1649, features: 11041, labels: 2817}
  nonzeros: 217322
  positives: 15519
  forms:
    default: [[train.txt, test.txt]]
  files:
    test.txt:
      size: 489845
      sha256: 7a60aef779be35e14351921c9f47b00e32bdbf3dc9454bbd5590b21e775c4cdb
      addresses:
        - https://raw.githubusercontent.com/soarsmu/ICPC_2022_Automated-Identification-of-Libraries-from-Vulnerability-Data-Can-We-Do-Better/346d942bd90b84c34c7f7435e3fa11c58bf5ea1c/dismec/eurlex/test.txt
    train.txt:
      size: 1595664
      sha256: 72e78a2e394a94885960c3b9e076fdc24cb24d42ae5bea942bf034f418ef9ad2
      addresses:
        - https://raw.githubusercontent.com/soarsmu/ICPC_2022_Automated-Identification-of-Libraries-from-Vulnerability-Data-Can-We-Do-Better/346d942bd90b84c34c7f7435e3fa11c58bf5ea1c/dismec/eurlex/train.txt

citeulike-t:
  title: CiteULike-t
  credit: Wang, Chen and Li, IJCAI 2013
  format: citeulike
  shape: {training rows: 20780, test rows: 5195, features: 20000, labels: 52946}
  nonzeros: 392810
  positives: 233243
  forms:
    default: [[mult.dat, tag-item.dat, tags.dat]]
  files:
    mult.dat:
      size: 3722706
      sha256: 5ed81e6fdbf8d475122d4a18d622202571ac80f27be017e194a1957da585283d
      addresses:
        - https://raw.githubusercontent.com/js05212/citeulike-t/4f103c6ea0fe407b23be230837b65517e613c34a/mult.dat
    tag-item.dat:
      size: 1731579
      sha256: e2b80fc0e023780b63c00a397a2d0934eff6dbaf8a1b918778698361dae7ce6b
      addresses:
        - https://raw.githubusercontent.com/js05212/citeulike-t/4f103c6ea0fe407b23be230837b65517e613c34a/tag-item.dat
    tags.dat:
      size: 717243
      sha256: 2f1e6dd94fe216a4453caf67e337c45f73938373b21d2aa3b6d2696387449e76
      addresses:
        - https://raw.githubusercontent.com/js05212/citeulike-t/4f103c6ea0fe407b23be230837b65517e613c34a/tags.dat

tib-sid:
  title: TIB-SID
  credit: D'Souza et al., LREC 2026, and TIB Hannover
  format: tib-sid
  shape: {training rows: 90452, test rows: 26168, features: 199863, labels: 41218}
  nonzeros: 9166369
  positives: 257989
  content:
    labels: 77a68fea11d271cc0d7e6e3146ca60b26c7f9ccf0e58411fd4dbaec0c6a23375
    texts: 95a93260cb5b747ffc7abf668830bc23dac719cdfd872b553834400e086c8124
  forms:
    default:
      - [tib-sid.tar.gz]
      - [train.csv.xz, dev.csv.xz, test.csv.xz, labels.csv.gz]
  files:
    tib-sid.tar.gz:  # GitHub packs it on demand, so its bytes may change.
      addresses:
        - https://github.com/sciknoworg/tib-sid/archive/9e6f2eacf452726e64c261de86b2b65058de8568.tar.gz

gutenberg:
  title: Gutenberg
  credit: Project Gutenberg's cataloguers, through the gutenbergr package
  format: gutenberg
  shape: {training rows: 49921, test rows: 12403, features: 20058, labels: 36650}
  nonzeros: 512179
  positives: 121933
  content:
    labels: b42a3dddf86f109fe01dbaad755fa8466d0123ac06ba33055bbba8b55acf538c
    texts: 4c17e02d8e80593223a38445b74b120795d4b0c43972e4d6929792d8d76bc583
  forms:
    default:
      - [raw/gutenberg_metadata.rda, raw/gutenberg_subjects.rda]
      - [train.csv.gz, test.csv.gz, labels.csv.gz]
  files:
    raw/gutenberg_metadata.rda:
      size: 2110488
      sha256: e8f4cca2cbd64d68cde065c500e5e5bdaccaaca300ba11382c75342604213ccd
      addresses:
        - https://raw.githubusercontent.com/ropensci/gutenbergr/38786fdaf66519fbb2488b821136f78605fb0883/data/gutenberg_metadata.rda
    raw/gutenberg_subjects.rda:
      size: 837112
      sha256: c47454a0b79d5cfa65afdb4a86211a5f232173a65ee43ce67bb28f60668663ea
      addresses:
        - https://raw.githubusercontent.com/ropensci/gutenbergr/38786fdaf66519fbb2488b821136f78605fb0883/data/gutenberg_subjects.rda

eurlex-titles:
  title: EUR-Lex titles
  credit: Toshkov, 2019, and the Publications Office of the EU
  format: eurlex-titles
  shape: {training rows: 26505, test rows: 6758, features: 10132, labels: 4341}
  nonzeros: 780400
  positives: 161764
  content:
    labels: 87dafc43f1d7cb5997c52a1f219a838f7732c61d0f590edd2138ed67f4f37e62
    texts: c5c2e42b68a5d9842bdef04aa2cddba934891bf951e03ed6af70ce29282af81c
  forms:
    default:
      - &acts [raw/all_acts_2003-2019_f.Rdata, raw/eurovoc_thesaurus_complet.csv, raw/desc_en.xml]
      - [train.csv.gz, test.csv.gz, labels.csv.gz]
    thesaurus: [*acts]
  files:
    raw/all_acts_2003-2019_f.Rdata: &titles
      size: 2282221
      sha256: 15aa9447a4e0b256d99f347a579bfaa4218d2f6f14ed7b387da684bd5de90ae3
      addresses:
        - https://raw.githubusercontent.com/demetriodor/eur-lex/3c9c8da051f947640f3c5d8be3850ca60ff4e55c/data/all_acts_2003-2019_f.Rdata
    raw/eurovoc_thesaurus_complet.csv: &terms
      size: 3927239
      sha256: 0f203e8b13a3f6c39793de059941196a3d89dcdfa741b8eeb5c85423a6cab75f
      addresses:
        - https://raw.githubusercontent.com/ulbstic/eurovoc_topicmodeling/fa3eef01302ed4573e2cd63cc7284ebdfdfdecd8/eurovoc_thesaurus_complet.csv
    raw/desc_en.xml: &descriptors
      size: 662055
      sha256: 9d627fa7ff5a565da78baedae1249c77213f8bf28d1069cc784a2cbbb1f7fab4
      addresses:
        - https://raw.githubusercontent.com/shashankmc/eurovoc_entity_link/88031005155799ad1fb8afff5b3aa566331599c4/eurovoc_xml/desc_en.xml

eurlex57k: &eurlex57k
  title: EURLEX57K
  credit: Chalkidis et al., ACL 2019, and the Publications Office of the EU
  format: eurlex57k
  shape: {training rows: 45000, test rows: 6000, features: 80346, labels: 4271}
  nonzeros: 11076200
  positives: 228322
  label_sets: [frequent, few-shot, unseen]
  content:
    labels: 35c6dda361de34791238206bc178e4386bc2b948e854f572e8e1fed67a680642
    texts: 5dd2cf1294b9416068c354f2453c1cef01e180eeb2e6e4308229ac67c95c1295
  forms:
    default:
      - [datasets.zip, raw/all_acts_2003-2019_f.Rdata, raw/eurovoc_thesaurus_complet.csv, raw/desc_en.xml]
      - [train.csv.xz, dev.csv.xz, test.csv.xz, labels.csv.gz]
  files:
    datasets.zip:  # No checksum is known, so its content is checked instead.
      addresses:
        - http://nlp.cs.aueb.gr/software_and_datasets/EURLEX57K/datasets.zip
    raw/all_acts_2003-2019_f.Rdata: *titles
    raw/eurovoc_thesaurus_complet.csv: *terms
    raw/desc_en.xml: *descriptors

eurlex57k-5000:  # With as many features as EUR-Lex, for which it stands in.
  <<: *eurlex57k
  title: EURLEX57K (5,000 words)
  files_of: eurlex57k
  words: 5000
  shape: {training rows: 45000, test rows: 6000, features: 5000, labels: 4271}
  nonzeros: 10116558
  label_sets: []

lf-amazontitles-131k:
  title: LF-AmazonTitles-131K
  credit: Bhatia et al., the Extreme Classification Repository
  format: xc-titles
  jpv: [0.6, 2.6]
  shape: {training rows: 294805, test rows: 134835, features: 60000, labels: 131073}
  nonzeros: 2400000  # This, the features and the positives are estimates.
  positives: 675000
  note: Its files are the raw text of LF-Amazon-131K in the Extreme Classification Repository.
  forms:
    default:
      - [LF-Amazon-131K.raw.zip]
      - [trn.json.gz, tst.json.gz, lbl.json.gz, filter_labels_test.txt]
  files:
    LF-Amazon-131K.raw.zip:
      addresses:
        - https://drive.usercontent.google.com/download?id=1WuquxCAg8D4lKr-eZXPv4nNw2S2lm7_E&export=download&confirm=t

coat:
  title: Coat
  credit: Schnabel et al., ICML 2016
  format: rating-matrix
  forms:
    default: [[train.ascii, test.ascii]]
  files:
    test.ascii:
      size: 174290
      sha256: de6714ab105a5e0be8166be7fd313901b29f9a09c3bea307901457d1d71847e6
      addresses:
        - https://raw.githubusercontent.com/DongHande/AutoDebias/39101ad5a67194ef3828268102cf9b23487cb759/datasets/coat/test.ascii
    train.ascii:
      size: 174290
      sha256: a87bd9e7eaf3b89f976df3f25d4aa5d5d871be8a00b58947df9e6e015559bd37
      addresses:
        - https://raw.githubusercontent.com/DongHande/AutoDebias/39101ad5a67194ef3828268102cf9b23487cb759/datasets/coat/train.ascii

yahoo-r3:
  title: Yahoo! R3
  credit: Yahoo! Webscope
  format: rating-lines
  user_supplied: true
  note: Its licence forbids passing it on, so ask Yahoo! Webscope for data set R3.
  forms:
    default:
      - [ydata-ymusic-rating-study-v1_0-train.txt, ydata-ymusic-rating-study-v1_0-test.txt]
      - [train.txt, test.txt]
      - [train.csv, test.csv]
      - [user.txt, random.txt]

amazon-670k:
  title: Amazon-670K
  credit: McAuley and Leskovec, 2013
  user_supplied: true
  jpv: [0.6, 2.6]
  format: train-test
  shape: {training rows: 490449, test rows: 153025, features: 135909, labels: 670091}
  nonzeros: 37119040  # Both as PECOS's examples/spmm gives them.
  positives: 2674356
  note: Take its bag-of-words files from the Extreme Classification Repository.
  forms:
    default:
      - [train.txt, test.txt]
      - [amazon_train.txt, amazon_test.txt]
      - [Amazon670K_train.txt, Amazon670K_test.txt]
      - [amazon670k_train.txt, amazon670k_test.txt]
