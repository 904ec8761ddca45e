//! Says what to do when MKL is absent. Left alone, `intel-mkl-src` ignores that, and the build
//! ends in pages of undefined symbols.

fn main() {
    println!("cargo::rerun-if-env-changed=MKLROOT");
    #[cfg(feature = "mkl")]
    if "mkl-static-lp64-seq".parse().and_then(intel_mkl_tool::Library::new).is_err() {
        println!(
            "cargo::error=the `mkl` feature needs Intel MKL, and none is under MKLROOT. \
             In linreg's checkout run `cargo xtask setup`; elsewhere follow \"Linking MKL\" in \
             its README. Then run `cargo clean -p intel-mkl-src`, with `--release` if you used \
             it, because that crate remembers having found nothing."
        );
    }
}
