# Turns `javap -v -p` into a class-list line for each lambda and method reference. A build has no
# GPU node to rehearse on, and each lambda that is not in the archive costs a millisecond or more.
$1 == "this_class:" { owner = $NF; split("", sites) }
$3 == "InvokeDynamic" { split($NF, part, ":"); sites[part[1]] = sites[part[1]] "," part[2] " " part[3] }
$1 ~ /^[0-9]+:$/ && /LambdaMetafactory\.metafactory/ {
  count = split(sites["#" ($1 + 0)], site, ",")
  getline # "Method arguments:"
  getline; erased = $2
  getline; kind = $2; target = $3
  getline; actual = $2
  gsub(/"/, "", target); sub(/\./, " ", target); sub(/:/, " ", target)
  for (i = 2; i <= count; i++) print "@lambda-proxy", owner, site[i], erased, kind, target, actual
}
