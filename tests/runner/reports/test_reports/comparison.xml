<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Sign-off of board to 23.08 rc2" tests="9" failures="5" errors="0" time="0.040">
  <testsuite name="CpuRef" tests="9" failures="5" skipped="2" errors="0" time="0.040">
    <properties>
      <property name="Note 1" value="Front end differs: pyarmnn in the base, delegate in the candidate." />
      <property name="Note 2" value="Options differ: none in the base, number-of-threads=4 in the candidate." />
      <property name="Note 3" value="Both runs loaded the same Arm NN libraries." />
      <property name="Note 4" value="The candidate has results of several hosts: one, two." />
      <property name="Target" value="board -&gt; board (23.08 rc2)" />
      <property name="Arm NN" value="23.08 (ABI 33.0)" />
      <property name="libarmnn" value="/lib/libarmnn.so.33 (SHA-256 abababababab)" />
      <property name="Front end" value="pyarmnn -&gt; delegate" />
      <property name="Library" value="not recorded" />
      <property name="Backends" value="CpuRef" />
      <property name="Options" value="none -&gt; number-of-threads=4" />
      <property name="Memory check" value="off" />
      <property name="Interpreter" value="tflite-runtime 2.14.0" />
      <property name="Machine" value="one: aarch64, A76, kernel Linux 6" />
      <property name="Goldens" value="built-in store, version 3 (cdcdcdcdcdcd)" />
      <property name="Cases" value="all" />
      <property name="Run" value="2026-01-02T03:04:05Z" />
      <property name="Tool" value="armnn-golden 1.0" />
      <property name="Policy" value="default policy, as both runs recorded it" />
      <property name="Speed" value="repeats varied by a factor of 1.02, which would hide a smaller slowdown" />
      <property name="Decided on" value="2026-02-01" />
      <property name="SHA-256 of base: old.h5" value="6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b" />
      <property name="SHA-256 of candidate: new.h5" value="d4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35" />
      <property name="SHA-256 of policy: default policy, as recorded in the base and the candidate" value="eb8cbb2f8504611e873362371ba9a9fef32b4572643b99dc1c76d1193d930f6a" />
      <property name="SHA-256 of waivers: waivers.toml" value="202883fb821f0a44aff3a653c8b053a6d311b1eb159091072084ad52da9df09b" />
    </properties>
    <system-out>Front end differs: pyarmnn in the base, delegate in the candidate.
Options differ: none in the base, number-of-threads=4 in the candidate.
Both runs loaded the same Arm NN libraries.
The candidate has results of several hosts: one, two.</system-out>
    <testcase classname="CpuRef.add" name="add/one" time="0.000">
      <failure type="regressed" message="regressed (pass -&gt; mismatch): wrong values">regressed (pass -&gt; mismatch): wrong values
host: one
target output 0: 2 of 12 elements are off the golden by up to 0.6
  limit 1.2e-05, from relative = 1e-05 (default policy, rule 1), absolute = 0 (no rule)
  step 1 [0, 0]: target 0.7, golden 0.1, reference 0.1
  step 1 [0, 1]: target 0.3, golden 0.2, reference 0.2
rerun: armnn-golden run --case add/one --target board --backend CpuRef --option number-of-threads=4 --store built-in --repeat 3 --no-expectations</failure>
    </testcase>
    <testcase classname="CpuRef.add" name="add/two" time="0.000">
      <failure type="regressed" message="regressed (pass -&gt; mismatch): wrong values">regressed (pass -&gt; mismatch): wrong values
host: two
target output 0: 2 of 12 elements are off the golden by up to inf
  limit 1.2e-05, from relative = 1e-05 (default policy, rule 1), absolute = 0 (no rule)
  step 1 [0, 0]: target nan, golden 0.1, reference 0.1
  step 1 [0, 1]: target -inf, golden 0.2, reference 0.2
rerun: armnn-golden run --case add/two --target board --backend CpuRef --option number-of-threads=4 --store built-in --repeat 3 --no-expectations</failure>
    </testcase>
    <testcase classname="CpuRef.gelu" name="gelu/one" time="0.000">
      <failure type="lost_support" message="lost_support (pass -&gt; unsupported): the delegate leaves it to TFLite">lost_support (pass -&gt; unsupported): the delegate leaves it to TFLite
host: one
left to TFLite: GELU, GELU
rerun: armnn-golden run --case gelu/one --target board --backend CpuRef --option number-of-threads=4 --store built-in --repeat 3 --require-delegation --no-expectations</failure>
    </testcase>
    <testcase classname="CpuRef.mean" name="mean/one" time="0.000">
      <skipped message="regressed (pass -&gt; crash): SIGSEGV at invoke: waived: No model of ours has MEAN.">regressed (pass -&gt; crash): SIGSEGV at invoke: waived: No model of ours has MEAN.</skipped>
    </testcase>
    <testcase classname="CpuRef.pad" name="pad/one" time="0.000">
      <skipped message="still_failing (mismatch -&gt; mismatch): It pads with 0.">still_failing (mismatch -&gt; mismatch): It pads with 0.</skipped>
    </testcase>
    <testcase classname="CpuRef.sum" name="sum/one" time="0.000">
      <system-out>fixed (mismatch -&gt; pass): was: wrong values</system-out>
    </testcase>
    <testcase classname="CpuRef.tanh" name="tanh/one" time="0.040">
      <failure type="slower" message="slower (pass -&gt; pass): inference takes 20.2 ms, 2.00 times the base's 10.1 ms, with 0.3 ms of noise; slower = 1.25, slower_ms = 0.5 (default policy, rule 1)">slower (pass -&gt; pass): inference takes 20.2 ms, 2.00 times the base's 10.1 ms, with 0.3 ms of noise; slower = 1.25, slower_ms = 0.5 (default policy, rule 1)
inference takes 20.2 ms, 2.00 times the base's 10.1 ms, with 0.3 ms of noise; slower = 1.25, slower_ms = 0.5 (default policy, rule 1)
host: one
rerun: armnn-golden run --case tanh/one --target board --backend CpuRef --option number-of-threads=4 --store built-in --repeat 3 --no-expectations</failure>
    </testcase>
    <testcase classname="CpuRef.tile" name="tile/one" time="0.000" />
    <testcase classname="CpuRef.abs" name="abs/one" time="0.000">
      <failure type="not_compared" message="not_compared (pass -&gt; absent): it is not in the candidate">not_compared (pass -&gt; absent): it is not in the candidate</failure>
    </testcase>
  </testsuite>
</testsuites>
