<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Run of 23.08 rc2" tests="8" failures="4" errors="0" time="0.040">
  <testsuite name="CpuRef" tests="8" failures="4" skipped="2" errors="0" time="0.040">
    <properties>
      <property name="Note 1" value="The run has results of several hosts: one, two." />
      <property name="Target" value="board (23.08 rc2)" />
      <property name="Arm NN" value="23.08 (ABI 33.0)" />
      <property name="libarmnn" value="/lib/libarmnn.so.33 (SHA-256 abababababab)" />
      <property name="Front end" value="delegate" />
      <property name="Library" value="not recorded" />
      <property name="Backends" value="CpuRef" />
      <property name="Options" value="number-of-threads=4" />
      <property name="Memory check" value="off" />
      <property name="Interpreter" value="tflite-runtime 2.14.0" />
      <property name="Machine" value="one: aarch64, A76, kernel Linux 6" />
      <property name="Goldens" value="built-in store, version 3 (cdcdcdcdcdcd)" />
      <property name="Cases" value="all" />
      <property name="Run" value="2026-01-02T03:04:05Z" />
      <property name="Tool" value="armnn-golden 1.0" />
      <property name="Policy" value="default policy" />
      <property name="Expectations" value="known.toml" />
    </properties>
    <system-out>The run has results of several hosts: one, two.</system-out>
    <testcase classname="CpuRef.add" name="add/one" time="0.000">
      <failure type="mismatch" message="mismatch: wrong values">mismatch: wrong values
host: one
target output 0: 2 of 12 elements are off the golden by up to 0.6
  limit 1.2e-05, from relative = 1e-05 (default policy, rule 1), absolute = 0 (no rule)
  step 1 [0, 0]: target 0.7, golden 0.1, reference 0.1
  step 1 [0, 1]: target 0.3, golden 0.2, reference 0.2
rerun: armnn-golden run --case add/one --target board --backend CpuRef --option number-of-threads=4 --store built-in --repeat 3 --no-expectations</failure>
    </testcase>
    <testcase classname="CpuRef.add" name="add/two" time="0.000">
      <failure type="mismatch" message="mismatch: wrong values">mismatch: wrong values
host: two
target output 0: 2 of 12 elements are off the golden by up to inf
  limit 1.2e-05, from relative = 1e-05 (default policy, rule 1), absolute = 0 (no rule)
  step 1 [0, 0]: target nan, golden 0.1, reference 0.1
  step 1 [0, 1]: target -inf, golden 0.2, reference 0.2
rerun: armnn-golden run --case add/two --target board --backend CpuRef --option number-of-threads=4 --store built-in --repeat 3 --no-expectations</failure>
    </testcase>
    <testcase classname="CpuRef.gelu" name="gelu/one" time="0.000">
      <skipped message="unsupported: the delegate leaves it to TFLite">unsupported: the delegate leaves it to TFLite</skipped>
    </testcase>
    <testcase classname="CpuRef.mean" name="mean/one" time="0.000">
      <failure type="crash" message="crash: SIGSEGV at invoke">crash: SIGSEGV at invoke
host: one
SIGSEGV at invoke
rerun: armnn-golden run --case mean/one --target board --backend CpuRef --option number-of-threads=4 --store built-in --repeat 3 --no-expectations</failure>
    </testcase>
    <testcase classname="CpuRef.pad" name="pad/one" time="0.000">
      <skipped message="mismatch: It pads with 0.">mismatch: It pads with 0.</skipped>
    </testcase>
    <testcase classname="CpuRef.sum" name="sum/one" time="0.000">
      <failure type="pass" message="pass: the live reference (tflite-runtime 2.14.0) has drifted from the golden">pass: the live reference (tflite-runtime 2.14.0) has drifted from the golden
host: one
reference output 0: 1 of 12 elements are off the golden by up to 4.9
  limit 1.2e-05, from relative = 1e-05 (default policy, rule 1), absolute = 0 (no rule)
  step 1 [0, 0]: target 0.1, golden 0.1, reference 5.0
rerun: armnn-golden run --case sum/one --target board --backend CpuRef --option number-of-threads=4 --store built-in --repeat 3 --no-expectations</failure>
    </testcase>
    <testcase classname="CpuRef.tanh" name="tanh/one" time="0.040" />
    <testcase classname="CpuRef.tile" name="tile/one" time="0.000">
      <system-out>partial: left to TFLite: TILE</system-out>
    </testcase>
  </testsuite>
</testsuites>
